// SPDX-License-Identifier: Apache-2.0
pragma solidity 0.8.37;

import {IERC20} from "@openzeppelin/contracts/token/ERC20/IERC20.sol";
import {SafeERC20} from "@openzeppelin/contracts/token/ERC20/utils/SafeERC20.sol";
import {Bytes} from "@openzeppelin/contracts/utils/Bytes.sol";
import {P256} from "@openzeppelin/contracts/utils/cryptography/P256.sol";
import {WebAuthn} from "@openzeppelin/contracts/utils/cryptography/WebAuthn.sol";
import {SafeCast} from "@openzeppelin/contracts/utils/math/SafeCast.sol";
import {Checkpoints} from "@openzeppelin/contracts/utils/structs/Checkpoints.sol";
import {EnumerableSet} from "@openzeppelin/contracts/utils/structs/EnumerableSet.sol";

/// Holds ERC-20 tokens, and releases them only against passkey signatures over a Countersign statement.
/// It has no owner and cannot be upgraded. It has had no outside audit. docs/formats.md has the bytes that it reads.
contract Vault {
    using Checkpoints for Checkpoints.Trace208;
    using EnumerableSet for EnumerableSet.AddressSet;

    /// A passkey. `person` is the SHA-256 of its holder's name.
    struct Key {
        bytes32 person;
        bytes32 x;
        bytes32 y;
    }

    /// The most of a token that may leave in any `window` seconds, or with no window in one payment.
    struct Cap {
        address token;
        uint48 window;
        uint256 amount;
    }

    struct Terms {
        /// Only it can bring a payment, so signatures that the gate or the rail has since set aside pay nothing.
        address relayer;
        uint256 quorum;
        string origin;
        Key[] keys;
        Cap[] caps;
    }

    struct Payment {
        address token;
        address payee;
        uint256 amount;
        /// A hash of the payee and the invoice, so that no second action can pay it again.
        bytes32 invoice;
    }

    struct Change {
        uint256 epoch;
        Terms terms;
        address[] add;
        address[] remove;
        bool resume;
    }

    /// An action's leaf, less the 32 bytes that the vault works out itself.
    struct Line {
        bytes16 action;
        bytes32 definition;
        bytes32 request;
        bytes32 payment;
    }

    /// One person's signature, and the path from a line to the root in their statement.
    struct Approval {
        bytes statement;
        /// Bit i is set where path[i] is the left sibling.
        uint256 sides;
        bytes32[] path;
        /// The key's x.
        bytes32 key;
        uint256 originIndex;
        WebAuthn.WebAuthnAuth assertion;
    }

    error BadStatement();
    error Expired();
    error NotSigned();
    error UnknownKey();
    error BadSignature();
    error NoQuorum();
    error ActionSpent();
    error InvoicePaid();
    error NotRelayer();
    error IsPaused();
    error NotAPayee();
    error NoCap();
    error OverCap(uint256 amount, uint48 window);
    error StaleChange();
    error TooEarly();
    error BadTerms();

    event Paid(bytes16 indexed action, address indexed token, address indexed payee, uint256 amount);
    event Announced(bytes16 indexed action, uint256 until);
    event Updated(bytes16 indexed action);
    event Paused(bytes16 indexed action);

    uint256 private constant VETO_PERIOD = 72 hours;

    /// The identity of the gate to which statements are made out.
    bytes32 public immutable gate;

    /// It moves on with each change and each pause, which voids every change that was signed before.
    uint64 public epoch;
    bool public paused;
    /// When the change that someone other than the relayer has brought can take effect, or zero.
    uint48 public announcedUntil;
    bytes32 public announced;

    /// What each action that has had its effect was bound to.
    mapping(bytes16 action => bytes32 binding) public spent;
    mapping(bytes32 invoice => bool) private _paid;

    Terms private _terms;
    mapping(bytes32 x => Key) private _keys;
    EnumerableSet.AddressSet private _payees;
    /// All that has ever left, by time. A window holds the difference of two readings.
    mapping(address token => Checkpoints.Trace208) private _sent;

    constructor(bytes32 gate_, Terms memory terms_) {
        gate = gate_;
        _setTerms(terms_);
    }

    function terms() external view returns (Terms memory) {
        return _terms;
    }

    function payees() external view returns (address[] memory) {
        return _payees.values();
    }

    /// Reverts for any reason that `pay` would, but for signatures and the token's own.
    function check(Payment calldata p) public view {
        require(!_paid[p.invoice], InvoicePaid());
        require(!paused, IsPaused());
        require(_payees.contains(p.payee), NotAPayee());
        Checkpoints.Trace208 storage sent = _sent[p.token];
        bool rolling;
        for (uint256 i; i < _terms.caps.length; ++i) {
            Cap storage cap = _terms.caps[i];
            if (cap.token != p.token) continue;
            uint256 use = p.amount;
            if (cap.window > 0) {
                rolling = true;
                use += sent.latest() - sent.upperLookupRecent(uint48(block.timestamp) - cap.window);
            }
            require(use <= cap.amount, OverCap(cap.amount, cap.window));
        }
        require(rolling, NoCap());
    }

    function pay(Payment calldata p, Line calldata line, Approval[] calldata approvals) external {
        require(msg.sender == _terms.relayer, NotRelayer());
        spent[line.action] = _authorize("pay", sha256(abi.encode(p)), line, approvals, _terms.quorum);
        check(p);
        _paid[p.invoice] = true;
        Checkpoints.Trace208 storage sent = _sent[p.token];
        sent.push(uint48(block.timestamp), sent.latest() + SafeCast.toUint208(p.amount));
        emit Paid(line.action, p.token, p.payee, p.amount);
        SafeERC20.safeTransfer(IERC20(p.token), p.payee, p.amount);
    }

    /// From the relayer a change takes effect at once. From anyone else, as when the relayer's key
    /// is lost, the first call only announces it, and a pause or another change vetoes it.
    function update(Change calldata change, Line calldata line, Approval[] calldata approvals) external {
        bytes32 binding = _authorize("update", _digest(change), line, approvals, _terms.quorum);
        require(change.epoch == epoch, StaleChange());
        if (msg.sender != _terms.relayer) {
            if (announced != binding) {
                announced = binding;
                announcedUntil = uint48(block.timestamp + VETO_PERIOD);
                emit Announced(line.action, announcedUntil);
                return;
            }
            require(block.timestamp >= announcedUntil, TooEarly());
        }
        spent[line.action] = binding;
        _nextEpoch();
        _setTerms(change.terms);
        for (uint256 i; i < change.remove.length; ++i) _payees.remove(change.remove[i]);
        for (uint256 i; i < change.add.length; ++i) _payees.add(change.add[i]);
        if (change.resume) paused = false;
        emit Updated(line.action);
    }

    /// One signer is enough, and anyone can bring it. It works only once until a quorum resumes,
    /// or one signer could void every change that would remove them.
    function pause(Line calldata line, Approval[] calldata approvals) external {
        spent[line.action] = _authorize("pause", 0, line, approvals, 1);
        require(!paused, IsPaused());
        paused = true;
        _nextEpoch();
        emit Paused(line.action);
    }

    function _nextEpoch() private {
        ++epoch;
        delete announced;
        delete announcedUntil;
    }

    function _digest(Change calldata c) private pure returns (bytes32) {
        Terms calldata t = c.terms;
        bytes32 termsDigest = sha256(
            abi.encode(t.relayer, t.quorum, sha256(bytes(t.origin)), sha256(abi.encode(t.keys)), sha256(abi.encode(t.caps)))
        );
        return sha256(abi.encode(c.epoch, termsDigest, sha256(abi.encode(c.add)), sha256(abi.encode(c.remove)), c.resume));
    }

    /// Demands that so many different people have approved this very line, and returns its binding.
    function _authorize(bytes32 what, bytes32 digest, Line calldata line, Approval[] calldata approvals, uint256 quorum)
        private
        view
        returns (bytes32 binding)
    {
        require(spent[line.action] == 0, ActionSpent());
        require(approvals.length >= quorum, NoQuorum());
        binding = sha256(abi.encode(what, block.chainid, address(this), digest));
        bytes32 leaf = sha256(abi.encodePacked(hex"00", line.action, line.definition, line.request, line.payment, binding));
        bytes32 previous;
        for (uint256 i; i < approvals.length; ++i) {
            bytes32 person = _verify(leaf, approvals[i]);
            require(person > previous, NoQuorum()); // in order, so nobody counts twice
            previous = person;
        }
    }

    function _verify(bytes32 node, Approval calldata a) private view returns (bytes32 person) {
        bytes calldata s = a.statement;
        require(s.length == 196 && bytes16(s[:16]) == "countersign/v1\n\x01" && bytes32(s[16:48]) == gate, BadStatement());
        require(int256(block.timestamp) < int64(uint64(bytes8(s[80:88]))), Expired());
        for (uint256 i; i < a.path.length; ++i) {
            node = (a.sides >> i) & 1 == 1
                ? sha256(abi.encodePacked(hex"01", a.path[i], node))
                : sha256(abi.encodePacked(hex"01", node, a.path[i]));
        }
        require(node == bytes32(s[164:]), NotSigned());

        Key storage key = _keys[a.key];
        person = key.person;
        require(person != 0 && person == bytes32(s[48:80]), UnknownKey());
        WebAuthn.WebAuthnAuth memory assertion = a.assertion;
        // Authenticators give either form of s, and the library takes only the low one.
        uint256 low = uint256(assertion.s);
        if (low > P256.N / 2 && low < P256.N) assertion.s = bytes32(P256.N - low);
        bytes memory origin = abi.encodePacked('"origin":"', _terms.origin, '"');
        require(
            Bytes.equal(Bytes.slice(bytes(assertion.clientDataJSON), a.originIndex, a.originIndex + origin.length), origin)
                && WebAuthn.verify(abi.encodePacked(sha256(s)), assertion, a.key, key.y),
            BadSignature()
        );
    }

    /// Keys come in the order of their people. Terms under which no quorum could sign are refused.
    function _setTerms(Terms memory t) private {
        for (uint256 i; i < _terms.keys.length; ++i) delete _keys[_terms.keys[i].x];
        delete _terms;
        (_terms.relayer, _terms.quorum, _terms.origin) = (t.relayer, t.quorum, t.origin);
        uint256 people;
        bytes32 previous;
        for (uint256 i; i < t.keys.length; ++i) {
            Key memory key = t.keys[i];
            require(key.person != 0 && key.person >= previous && _keys[key.x].person == 0 && P256.isValidPublicKey(key.x, key.y), BadTerms());
            if (key.person != previous) ++people;
            previous = key.person;
            _keys[key.x] = key;
            _terms.keys.push(key);
        }
        require(t.quorum > 0 && t.quorum <= people, BadTerms());
        for (uint256 i; i < t.caps.length; ++i) _terms.caps.push(t.caps[i]);
    }
}
