"""Quality control, covariate adjustment and transformations that the models share."""
