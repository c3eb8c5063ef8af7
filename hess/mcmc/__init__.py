"""Model-independent MCMC: running chains, storing draws and assessing convergence."""
