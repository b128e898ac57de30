"""Record Keras models that run on JAX."""
