"""The mathematics of Knyazev and Oosterhuis, "The Bandwagon Effect: Not Just Another Bias"."""
