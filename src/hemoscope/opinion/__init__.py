"""A multimodal language model's second opinion on a heat map. Off until configured."""
