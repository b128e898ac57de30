"""What the recorders of live models have in common. Nothing here imports a framework."""
