"""The language branches of vision-language models, as encoders."""
