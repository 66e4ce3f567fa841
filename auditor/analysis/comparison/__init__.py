"""How two versions, runs or periods differ in their decisions, scores and rules."""
