"""Logs of votes whose truth is known."""

from evenhand.simulate.crowd import Crowd, Response
from evenhand.simulate.design import SiteDesign
from evenhand.simulate.restaurants import restaurant_site
from evenhand.simulate.site import Planted, Site, simulate_site

__all__ = ["Crowd", "Planted", "Response", "Site", "SiteDesign", "restaurant_site", "simulate_site"]
