import numpy as np
import pytest

from redair.agents.catalog import find_controller
from redair.agents.evaluation.episodes import Episodes, InProcess
from redair.cli.served_crew import ServedCrew
from redair.sim.scenarios.coordinated import CoordinatedAttack, CoordinatedDefense
from redair.sim.scenarios.formations import Sequencing
from redair.sim.scenarios.risk import ThreatField


@pytest.mark.parametrize("anywhere", [False, True], ids=["local", "geodetic"])
@pytest.mark.parametrize(
    ("policy", "scenario"),
    [
        ("defense-maddpg", CoordinatedDefense(duration_s=200)),
        ("defense-hierarchical", CoordinatedDefense(duration_s=200, trainees=1, tick_s=0.7, tick_jitter=0.5)),
        ("attack-maddpg", CoordinatedAttack(duration_s=100, aircraft=4, lost_at_s=31, joins_at_s=55)),
        ("attack-hierarchical", CoordinatedAttack(duration_s=100, position_noise_m=100)),
        ("risk-tunable", ThreatField(duration_s=100, route_km=70)),
        ("sequencing-bicnet", Sequencing(duration_s=400, range_nm=30)),
    ],
)
def test_the_same_episode_gives_the_same_commands_in_process_and_over_grpc(client, policy, scenario, anywhere):
    episodes, differences = Episodes(scenario, 2, seed=0), []
    simulator, local = episodes.start(), InProcess(find_controller(policy)).flights(episodes, {})
    with ServedCrew(client, policy, anywhere) as crew:
        remote, everyone = crew.flights(episodes, {})[0]
        for tick_s in scenario.ticks_s(scenario.duration_s, np.random.default_rng(0)):
            shown, ours = simulator.show(), []
            for (controller, team), party in zip(local, scenario.parties(), strict=True):
                commands = controller.command(shown, team)
                simulator.command(team.members, commands)
                ours += [commands] * party.served
            ours, theirs = np.concatenate(ours, axis=1), remote.command(shown, everyone)
            assert ours[["target", "status"]].tolist() == theirs[["target", "status"]].tolist()
            flying = ours["status"] > 0
            assert ours["turn_rate_radps"][flying] == pytest.approx(theirs["turn_rate_radps"][flying])
            differences += np.abs(np.angle(np.exp(1j * (ours["track_rad"] - theirs["track_rad"]))))[flying].tolist()
            simulator.advance(tick_s)
    assert max(differences) < (5e-3 if anywhere else 1e-4)  # Two flat maps of one globe differ a little.
