"""The optimum that a study's runs are measured against."""

from varsel_cli.experiment.jobs import Record
from varsel_cli.experiment.study import Study
from varsel_cli.search.best import find_best
from varsel_cli.search.exact.solver import prove


def find_reference(study: Study, threads: int) -> Record:
    config, objective = study.dataset.config, study.dataset.objective
    mask, optimal, bound = find_best(objective, config.seed), False, None
    if config.prove and objective.folds is None:
        proof = prove(objective, mask, config.prove, threads)
        if proof.interrupted:
            raise KeyboardInterrupt
        mask, optimal, bound = proof.fit.mask, proof.optimal, proof.bound
    chosen = mask.nonzero()[0].tolist()
    return {"key": study.reference_key, "seed": 0, "chosen": chosen, "optimal": optimal, "bound": bound}
