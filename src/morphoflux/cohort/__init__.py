"""Many cases in one frame: templates, transport, scores, similarity and statistics."""
