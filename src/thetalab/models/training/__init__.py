"""How each family of models is fitted. `models.fitting` is the way in."""
