"""From ranks to scores, findings and people's accuracy."""
