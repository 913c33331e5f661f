"""Fine-tune question answering."""
