"""Pretrained networks as descriptors."""
