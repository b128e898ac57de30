"""TensorFlow: its ops, functions, variables, gradients and naming habits."""
