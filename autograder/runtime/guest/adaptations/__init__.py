"""Making a notebook that was written on Colab or a laptop run as it did there."""
