"""Training in bfloat16, on the hardware where it is quicker."""

import torch


def reduced_precision(device: torch.device) -> torch.autocast:
    quick = device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=quick)
