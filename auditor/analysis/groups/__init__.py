"""How the model treats groups, where their gaps come from, and which inputs give them away."""
