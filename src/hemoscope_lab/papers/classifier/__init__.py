"""What the papers on single-cell classification share: crops, one trainer, scores and model folders."""
