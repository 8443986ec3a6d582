# Defines sim_dep, for tpk-sim and its tests.
