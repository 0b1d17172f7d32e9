"""Input from other machines. The network libraries are imported on first use."""
