"""Who is voting: behaviour, preferences, personal scores and clusters, after Lees and Welty."""

from evenhand.people.people import People

__all__ = ["People"]
