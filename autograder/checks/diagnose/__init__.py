"""Diagnoses: each is named for a mistake, and fails the check if the student made it.

They judge behaviour, and stay silent when in doubt. Call them before the general assertion, so that
the student reads the cause and not the symptom. `what` names the subject in the feedback.
"""

from autograder.checks.diagnose.architecture import (
    nonlinear_model,
    shared_weights,
    wrong_architecture,
)
from autograder.checks.diagnose.description import Description, Layer, describe
from autograder.checks.diagnose.estimators import fitted_on_test
from autograder.checks.diagnose.leakage import (
    label_among_features,
    scaler_fitted_on_test,
    split_overlap,
)
from autograder.checks.diagnose.losses import (
    get_loss,
    loss_input,
    loss_value,
    unaveraged_loss,
    unfit_loss,
    wrong_loss,
)
from autograder.checks.diagnose.networks import (
    activation_on_logits,
    diverged_weights,
    missing_activation,
    untrained_weights,
)
from autograder.checks.diagnose.predictions import (
    broadcast_metric,
    broadcast_values,
    constant_prediction,
    diverged_predictions,
    random_predictions,
    reversed_labels,
    unreached_metric,
)
from autograder.checks.diagnose.training import broadcasting, missing_step, missing_zero_grad
from autograder.checks.diagnose.updates import wrong_update

__all__ = [
    "Description",
    "Layer",
    "activation_on_logits",
    "broadcast_metric",
    "broadcast_values",
    "broadcasting",
    "constant_prediction",
    "describe",
    "diverged_predictions",
    "diverged_weights",
    "fitted_on_test",
    "get_loss",
    "label_among_features",
    "loss_input",
    "loss_value",
    "missing_activation",
    "missing_step",
    "missing_zero_grad",
    "nonlinear_model",
    "random_predictions",
    "reversed_labels",
    "scaler_fitted_on_test",
    "shared_weights",
    "split_overlap",
    "unaveraged_loss",
    "unfit_loss",
    "unreached_metric",
    "untrained_weights",
    "wrong_architecture",
    "wrong_loss",
    "wrong_update",
]
