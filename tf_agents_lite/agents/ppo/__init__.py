"""Proximal policy optimization, alone and with a centralised critic."""
