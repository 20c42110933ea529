"""State, caching and components that the pages share.

``url_state`` binds widgets to the URL, ``session`` keeps a browser tab's private state, and ``cache`` keeps
computed results. ``source``, ``user_data`` and ``user_system`` provide the series to analyse.
``streamlit_adapter`` holds everything that depends on Streamlit's internals.
"""
