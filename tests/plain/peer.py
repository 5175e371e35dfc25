"""Stable-Baselines3 as a peer."""


def peer_settings(settings):
    """Our PPO's settings under its names. It has a constant learning rate."""
    assert not settings.anneal
    return {
        "n_steps": settings.rollout_steps,
        "batch_size": settings.minibatch_size,
        "n_epochs": settings.epochs,
        "learning_rate": settings.learning_rate,
        "gamma": settings.gamma,
        "gae_lambda": settings.gae_lambda,
        "clip_range": settings.clip,
        "ent_coef": settings.entropy_weight,
        "vf_coef": settings.value_weight,
        "max_grad_norm": settings.max_gradient_norm,
        "device": "cpu",
    }
