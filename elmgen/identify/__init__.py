"""From a data set to a model of the plant: structures, their fit, and the choice among them."""
