"""What a user asks for. Each public function here is a command and a Python call."""
