"""Readers of gate and LUT nets, as difflogic, torchlogix and DWN save them."""
