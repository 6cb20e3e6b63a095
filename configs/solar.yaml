# The paper's solar radiation problem, with its Table 1 parameters.
data:
  path: ../data/debilt_weather.csv
  note: A stand-in for the paper's private Tucumán data. De Bilt weather, from KNMI and Wageningen Environmental Research.
  target: radiation
  time: date
  lags: 10  # One station, not five: ten lags keep the size of the paper's search.
objective:
  criterion: paper
  alpha: 0.3
stop:
  stall: 100
repetitions: 30
seed: 0
prove: 3  # Seconds, at most, for proving the optimum.
algorithms:
  SA: {type: sa, t0: 2.0, cooling: 0.03, flip: 0.10}
  sGA: {type: sga, population: 30, selected: 0.8, mutated: 0.10}
  pe-cGA: {type: cga, population: 120, tournament: 5}
  DC: {type: dc, population: 40, mutated: 0.15}
