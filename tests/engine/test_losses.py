"""Each loss against a calculation by hand."""

from math import acosh, e, log, sqrt

import pytest
import torch
from torch import tensor

from lihe.grounding.arn import Decoder, visual_loss
from lihe.grounding.ccd import category_loss, hinge_loss
from lihe.grounding.grounder import Truth
from lihe.grounding.losses import box_loss, hierarchy_loss, weak_loss
from lihe.grounding.proposals import attribute_loss
from lihe.recipes import Recipe

# [phrase, photo, anchor]
LOGITS = tensor([[[3.0, 1, 0], [2, 1, -1]], [[0, -1, 1], [0, 2, 1]]])
TWO_PHOTOS, ONE_PHOTO = tensor([7, 8]), tensor([7, 7])


def close(value):
    return pytest.approx(value, abs=1e-4)


@pytest.mark.parametrize("tau", [1, 2])
def test_equation_3(tau):
    def term(own, *others):
        return -log(e ** (own / tau) / sum(e ** (each / tau) for each in (own, *others)))

    loss = weak_loss(LOGITS, TWO_PHOTOS, Recipe(weak_loss="paper", temperature=tau))
    assert loss.item() == close((term(3, 2, 1) + term(2, 1, 0)) / 2)


def test_soft_contrast():
    (a, b), (c, d) = [[sum(e**logit for logit in photo) for photo in phrase] for phrase in LOGITS.tolist()]
    by_hand = -(log(a / (a + b)) + log(d / (c + d)) + log(a / (a + c)) + log(d / (b + d))) / 4
    assert weak_loss(LOGITS, TWO_PHOTOS, Recipe(weak_loss="soft")).item() == close(by_hand)


@pytest.mark.parametrize("form", ["paper", "soft"])
def test_a_photo_is_not_its_own_negative(form):
    assert weak_loss(LOGITS, ONE_PHOTO, Recipe(weak_loss=form)).item() == close(0)


def test_a_rejected_box_is_a_hard_negative_and_another_target_is_none():
    truth = Truth(tensor([[1.0, 0, 0, 0]]), tensor([[1.0, 3, 1, 0]]), None, tensor([1.0]), None, None)
    assert box_loss(tensor([[2.0, 1, 0, 5]]), truth).item() == close(-log(e**2 / (e**2 + 3 * e + 1)))


def test_hierarchy():
    category, expression, phrase = tensor([[1.0, 0]]), tensor([[0.0, 0]]), tensor([[0.0, 2]])
    assert hierarchy_loss(category, expression, phrase, 1.0).item() == close(acosh(sqrt(2)) + acosh(sqrt(5)))


def test_arns_adaptive_visual_loss():
    rebuilt, queries = tensor([[[1.0, 1], [2, 0], [0, 0]]]), torch.zeros(1, 3, 2)
    assert visual_loss(rebuilt, queries, tensor([[0.5, 0.25, 0.25]])).item() == close(0.5 * 1 + 0.25 * 2)


def test_arns_language_loss_is_minus_the_log_likelihood():
    decoder = Decoder(vocabulary=2)
    decoder.next_word.weight.data.zero_()
    decoder.next_word.bias.data = tensor([0.1, 0.2, 0.3, 0.4]).log()
    loss = decoder.loss(torch.zeros(2, 64), tensor([[2, 3], [3, 0]]))
    assert loss.item() == close(-(log(0.3) + log(0.4) + log(0.4)) / 2)


def test_attributes_are_weighted_by_their_rarity():
    logits, wanted = tensor([[0.0, 2], [9, 9]]), tensor([[1.0, 0], [0, 0]])
    assert attribute_loss(logits, wanted, tensor([1.0, 4])).item() == close((log(2) + log(1 + e**2) / 4) / 1.25)


def test_ccds_losses():
    assert category_loss(tensor([[1.0, 0], [0, 1]]), tensor([[0.0, 1], [0, 1]])).item() == close(1)
    assert hinge_loss(tensor([0.5, 0.9]), tensor([0.45, 0.1]), tensor([0.7, 0.1])).item() == close((0.05 + 0.3) / 2)
