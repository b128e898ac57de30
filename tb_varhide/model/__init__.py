"""The shared vocabulary: graph, scopes, op kinds, variables, stated modules and blind spots."""
