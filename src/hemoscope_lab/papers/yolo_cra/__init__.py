"""A YOLOv8n detector, with a Wasserstein-regularized autoencoder that scores each cell it finds."""
