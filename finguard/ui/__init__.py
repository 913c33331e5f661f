"""The Gradio app. Its HTML is rendered on the server from the Jinja2 macros in `templates/`."""
