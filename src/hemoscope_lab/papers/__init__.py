"""Published methods, reproduced and measured: one folder for each paper, all laid out alike."""
