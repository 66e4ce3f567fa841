"""What users bring as tables: readers, features, and the codebook that turns values into codes."""
