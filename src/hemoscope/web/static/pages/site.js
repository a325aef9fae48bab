export const siteCard = async () => [];
