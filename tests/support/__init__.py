from pathlib import Path

ROOT = Path(__file__).parents[2]
NOTES_SERVER = Path(__file__).with_name("notes_server.py")
