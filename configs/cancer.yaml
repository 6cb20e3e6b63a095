# The paper's cancer recurrence problem, on its own data, with its Table 1 parameters.
data:
  path: ../data/wpbc.csv
  target: time
  where: {status: R}  # The paper's figures fit only the 47 recurrences.
  missing: median
objective:
  criterion: paper
  alpha: 0.3
stop:
  stall: 100
repetitions: 30
seed: 0
algorithms:
  SA: {type: sa, t0: 2.0, cooling: 0.05, flip: 0.10}
  sGA: {type: sga, population: 20, selected: 0.8, mutated: 0.10}
  pe-cGA: {type: cga, population: 120, tournament: 6}
  DC: {type: dc, population: 40, mutated: 0.10}
