"""DenseNet121 with attention, the MEF filter and test-time entropy minimization."""
