// SPDX-License-Identifier: Apache-2.0
pragma solidity 0.8.37;

import {ERC20} from "@openzeppelin/contracts/token/ERC20/ERC20.sol";

/// A token with 18 decimals and no worth: anyone can mint it.
contract TrialToken is ERC20("Trial token", "TRIAL") {
    function mint(address to, uint256 amount) external {
        _mint(to, amount);
    }
}
