"""A scikit-learn estimator that has learnt from rows that it should not have seen."""

from typing import Any

from autograder.checks import expect
from autograder.checks.student import probe


def fitted_on_test(
    model: Any, train: tuple[Any, Any], test: tuple[Any, Any], what: str = "The model"
) -> None:
    """`train` and `test` are each `(features, labels)`, as the model takes them."""
    expect.that(
        not probe(_saw_test_rows, model, what, train, test),
        f"{what} was fitted on test rows.",
        hint="Fit on the training rows alone. A model's score on rows that it has learnt from "
        "says nothing about new ones.",
    )


def _saw_test_rows(model: Any, train: Any, test: Any) -> bool:
    """Runs in the student's kernel."""
    import sys
    import warnings

    import numpy as np
    import pandas as pd

    base = sys.modules.get("sklearn.base")
    if base is None or not isinstance(model, base.BaseEstimator):
        return False

    def counts_kept(part: Any) -> set[int]:
        """Scalers, trees, neighbours and support vector machines keep how many rows they saw."""
        if isinstance(part, list | tuple):
            return {count for item in part for count in counts_kept(item)}
        if not isinstance(part, base.BaseEstimator):
            return set()
        kept = vars(part)
        names = ("n_samples_seen_", "n_samples_fit_", "shape_fit_")
        counts = {int(np.ravel(kept[name])[0]) for name in names if name in kept}
        if hasattr(kept.get("tree_"), "weighted_n_node_samples"):
            counts.add(round(kept["tree_"].weighted_n_node_samples[0]))
        return counts | counts_kept(list(kept.values()))

    def joined(first: Any, second: Any) -> Any:
        is_table = isinstance(first, pd.DataFrame | pd.Series)
        return pd.concat([first, second]) if is_table else np.concatenate([first, second])

    def gap_to_a_fit_on(features: Any, labels: Any) -> float:
        copy = base.clone(model).fit(features, labels)
        method = "predict_proba" if hasattr(model, "predict_proba") else "predict"
        own, other = (np.ravel(getattr(one, method)(test[0])) for one in (model, copy))
        return float(np.abs(own - other).max() / (own.std() + 1e-12))

    model = getattr(model, "best_estimator_", model)
    random_state = np.random.get_state()
    try:
        counts = counts_kept(model)
        if len(test[0]) and len(train[0]) + len(test[0]) in counts:
            return True
        if len(train[0]) in counts:
            return False
        with warnings.catch_warnings(action="ignore"):
            on_train = gap_to_a_fit_on(*train)
            on_both = gap_to_a_fit_on(*map(joined, train, test))
            closest = min(on_both, gap_to_a_fit_on(*test))
        return closest < 1e-3 and on_train > max(100 * closest, 1e-4)
    except Exception:  # it is not fitted, or takes other rows than these
        return False
    finally:
        np.random.set_state(random_state)
