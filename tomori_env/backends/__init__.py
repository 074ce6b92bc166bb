"""The two ways to run scripts and render audio: the embedded engine, and REAPER itself."""
