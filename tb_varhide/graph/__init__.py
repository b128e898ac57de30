"""Nodes, typed edges and scopes: an index over a GraphDef that never changes it."""
