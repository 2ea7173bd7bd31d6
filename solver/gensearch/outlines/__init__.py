"""Images to outlines, and outlines against dots, in three twins: `opencv` (the definition), `cpu` and `cuda`."""
