"""Logs of votes whose truth is known."""

from evenhand.simulate.crowd import Crowd, Response
from evenhand.simulate.design import SiteDesign
from evenhand.simulate.herded import HerdedDesign, HerdedLog, simulate_herded
from evenhand.simulate.restaurants import restaurant_site
from evenhand.simulate.site import Planted, Site, simulate_site

__all__ = [
    "Crowd",
    "HerdedDesign",
    "HerdedLog",
    "Planted",
    "Response",
    "Site",
    "SiteDesign",
    "restaurant_site",
    "simulate_herded",
    "simulate_site",
]
