"""Policy files and their runtime, networks, learners, recipes and evaluation."""
