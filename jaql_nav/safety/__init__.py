"""The collision monitor, the dead-man interlock and the watchdogs. None depends on the learner."""
