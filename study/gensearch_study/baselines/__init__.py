"""The trained networks that the paper compares GenSearch with: ResNet-18, pix2pix and zero-shot CLIP."""
