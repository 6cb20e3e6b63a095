# All seven algorithms on the electricity problem, under the paper's stopping rule.
data:
  path: ../data/victoria_demand.csv
  note: A stand-in for the paper's private Tucumán data. Victoria's demand, from the Australian Energy Market Operator and the Bureau of Meteorology.
  target: demand
  time: date
  squares: [tmax, tmin, "temp_*"]
  calendar: [year, day_of_year, month, day, weekday]
  lags: 2
objective:
  criterion: paper
  alpha: 0.3
stop:
  stall: 100
repetitions: 30
seed: 0
algorithms:
  SA: {type: sa, t0: 2.0, cooling: 0.05, flip: 0.20}
  sGA: {type: sga, population: 20, selected: 0.8, mutated: 0.10}
  pe-cGA: {type: cga, population: 80, tournament: 3}
  DC: {type: dc, population: 50, mutated: 0.20}
  memetic: {type: memetic}
  stepwise: {type: stepwise}
  random: {type: random}
