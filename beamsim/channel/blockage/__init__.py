"""Blockage, for any channel with angles. It weakens clusters of rays, sample by sample."""
