"""From a user's file to the arrays that networks train on."""
